path: null  # a file, folder or glob that `raman-dl import` reads
read: {}  # reader options, such as data.read.sheet=samples.xlsx
label: label  # the column with the class
group: group  # the column with the patient, or other independent unit
classes: null  # keep these classes only
positive: null  # the class that sensitivity refers to
region: null  # [low, high] in cm-1, or a name from `regions`
regions: {}
simulate: null  # makes a cohort when there is no path
