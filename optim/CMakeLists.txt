tapegrad_library(optim USES tapegrad::autograd)
