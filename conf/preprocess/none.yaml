steps: []
outliers: none
