tapegrad_library(train USES tapegrad::nn tapegrad::optim $<TARGET_NAME_IF_EXISTS:tapegrad::data>
                 PRIVATE nlohmann_json::nlohmann_json)
