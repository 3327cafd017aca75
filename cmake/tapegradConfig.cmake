# The libraries are static, so a program that links them links what they depend on.
include(${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/tapegradTargets.cmake)
