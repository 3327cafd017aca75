tapegrad_library(nn USES tapegrad::autograd)
