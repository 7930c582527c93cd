find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT nanobind_ROOT)
  message(STATUS "sparse-gpu: no Python with nanobind, so no Python package or commands")
  return()
endif()

# CMake before 3.26 cannot look for the stable ABI, which on Linux is only headers.
if(NOT TARGET Python::SABIModule)
  add_library(Python::SABIModule INTERFACE IMPORTED)
  target_include_directories(Python::SABIModule INTERFACE ${Python_INCLUDE_DIRS})
endif()
find_package(nanobind 3.1 CONFIG REQUIRED)

# One binary serves every Python from 3.11, with the nanobind-backend package.
set(package ${CMAKE_CURRENT_BINARY_DIR}/sparse_gpu)
nanobind_add_module(_native NB_SUPPRESS_WARNINGS NOMINSIZE BACKEND_MODULE nanobind_backend
  ArrayLibrary.cpp Context.cpp Descriptors.cpp Launcher.cpp Module.cpp TwoFour.cpp Unlocked.cpp
  XlaHandlers.cpp XlaJob.cpp)
target_link_libraries(_native PRIVATE SparseGPU)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${package})

# The package in the build tree links to the sources. ir/ is a folder of its
# own, since it also holds generated modules.
set(sources ${CMAKE_CURRENT_SOURCE_DIR}/sparse_gpu)
file(MAKE_DIRECTORY ${package}/ir)
file(GLOB present ${package}/* ${package}/ir/*)
foreach(member ${present})
  if(IS_SYMLINK ${member})
    file(REMOVE ${member})
  endif()
endforeach()
file(GLOB members CONFIGURE_DEPENDS RELATIVE ${sources} ${sources}/* ${sources}/ir/*)
list(FILTER members EXCLUDE REGEX "^ir$|__pycache__")
foreach(member ${members})
  file(CREATE_LINK ${sources}/${member} ${package}/${member} SYMBOLIC)
endforeach()

set(builders ${package}/ir/ops.py ${package}/ir/enums.py)
sparse_gpu_generate(${package}/ir/ops.py --python)
sparse_gpu_generate(${package}/ir/enums.py --python-enums)
add_custom_target(SparseGPUPythonBuilders ALL DEPENDS ${builders})
add_custom_target(SparseGPUBuildInfo ALL
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR} -DVERSION=${PROJECT_VERSION}
    -DOUTPUT=${package}/_build_info.py -P ${PROJECT_SOURCE_DIR}/cmake/BuildInfo.cmake)

# sparse_gpu_write_commands(FOLDER PYTHON): the package is at FOLDER/../python.
function(sparse_gpu_write_commands folder python)
  foreach(command run bench)
    configure_file(${PROJECT_SOURCE_DIR}/tools/command.sh.in ${folder}/sparse-gpu-${command} @ONLY)
  endforeach()
endfunction()
sparse_gpu_write_commands(${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${Python_EXECUTABLE})

include(Bundle)
