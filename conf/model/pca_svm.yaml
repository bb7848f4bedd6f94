# @package _global_
# An RBF SVM on principal component scores, with the options of pls_svm.
defaults: [pls_svm, _self_]

model:
  estimator:
    _target_: raman_dl.chemometrics.latent_svm.PCASVM
