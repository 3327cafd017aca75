# The libraries are static, so a program that links them links what they depend on.
include(${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/tapegradTargets.cmake)
if(MPI_CXX_FOUND)
  include(${CMAKE_CURRENT_LIST_DIR}/tapegradMpiTargets.cmake OPTIONAL)
endif()
