queue: from-the-file
isApproved: false
params:
  epochs: 9
