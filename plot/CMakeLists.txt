tapegrad_library(plot USES tapegrad::tensor)
