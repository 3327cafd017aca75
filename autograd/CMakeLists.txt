tapegrad_library(autograd USES tapegrad::tensor)
