cmake_minimum_required(VERSION 3.20)
project(feedline LANGUAGES CXX)

option(FEEDLINE_PYTHON "Build the Python extension" ON)
option(FEEDLINE_TESTS "Build the C++ tests (needs GoogleTest)" OFF)
option(FEEDLINE_BENCHMARKS "Build the microbenchmarks (needs Google Benchmark)" OFF)
option(FEEDLINE_FUZZERS "Build the libFuzzer targets (needs Clang)" OFF)
option(FEEDLINE_WERROR "Treat compiler warnings as errors" OFF)
option(FEEDLINE_JPEG_INTERNALS "Decode JPEG scans faster, through libjpeg's private jpegint.h" ON)
set(FEEDLINE_SANITIZE "" CACHE STRING "Sanitizers, such as 'thread' or 'address,undefined'")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# A fused multiply-add rounds differently, and the output must not depend on the CPU.
add_compile_options(-Wall -Wextra -ffp-contract=off $<$<BOOL:${FEEDLINE_WERROR}>:-Werror>)
# Skylake and Cascade Lake run a loop slowly if one of its jumps crosses a 32-byte boundary.
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-Wa,-mbranches-within-32B-boundaries CAN_ALIGN_JUMPS)
add_compile_options($<$<BOOL:${CAN_ALIGN_JUMPS}>:-Wa$<COMMA>-mbranches-within-32B-boundaries>)
# Without it, a prefetch for writing is compiled as one for reading. Older CPUs ignore the instruction.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  add_compile_options(-mprfchw)
endif()
if(FEEDLINE_SANITIZE)
  add_compile_options(-fsanitize=${FEEDLINE_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${FEEDLINE_SANITIZE})
  if(FEEDLINE_SANITIZE MATCHES address)
    add_compile_definitions(FEEDLINE_NO_BLOCK_CACHE)
  endif()
endif()
if(FEEDLINE_FUZZERS)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

function(report_missing name debian fedora)
  message(FATAL_ERROR "feedline needs the ${name} library and its headers. "
                      "Install ${debian} (Debian) or ${fedora} (Fedora).")
endfunction()

macro(require_library name debian fedora)
  find_package(${name} ${ARGN})
  if(NOT ${name}_FOUND)
    report_missing(${name} ${debian} ${fedora})
  endif()
endmacro()

require_library(ZLIB zlib1g-dev zlib-devel)
require_library(JPEG libjpeg62-turbo-dev libjpeg-turbo-devel)
require_library(PNG libpng-dev libpng-devel)
find_package(Threads REQUIRED)
include(CheckCXXSymbolExists)
set(CMAKE_REQUIRED_INCLUDES ${JPEG_INCLUDE_DIRS})
check_cxx_symbol_exists(LIBJPEG_TURBO_VERSION_NUMBER jconfig.h IS_LIBJPEG_TURBO)
if(NOT IS_LIBJPEG_TURBO)
  message(FATAL_ERROR "${JPEG_LIBRARY} is IJG's libjpeg, which cannot decode part of an image and "
                      "gives other pixels. Install libjpeg-turbo, or point JPEG_ROOT at it.")
endif()
if(FEEDLINE_JPEG_INTERNALS)
  find_file(JPEGINT_HEADER jpegint.h HINTS ${JPEG_INCLUDE_DIRS})
  if(NOT JPEGINT_HEADER)
    message(FATAL_ERROR "This libjpeg comes without jpegint.h. Configure with "
                        "-DFEEDLINE_JPEG_INTERNALS=OFF, which gives the same pixels more slowly.")
  endif()
endif()

# Not every system ships CMake files for these.
function(require_plain_library name header debian fedora)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY ${name})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    report_missing(${name} ${debian} ${fedora})
  endif()
endfunction()

require_plain_library(isal isa-l/igzip_lib.h libisal-dev isa-l-devel)
require_plain_library(zstd zstd.h libzstd-dev libzstd-devel)
require_plain_library(simdjson simdjson.h libsimdjson-dev simdjson-devel)

# With CMAKE_UNITY_BUILD each folder is compiled as one unit, since headers take most of the time.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS cpp/feedline/*.cc)
add_library(feedline_core STATIC ${core_sources})
set_target_properties(feedline_core PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS core_sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()
# Lets GCC vectorise loops that choose between floats. It changes no result.
set_source_files_properties(cpp/feedline/codecs/image/color.cc PROPERTIES COMPILE_OPTIONS -fno-trapping-math)
set_source_files_properties(cpp/feedline/codecs/image/jpeg_plugin.cc PROPERTIES COMPILE_DEFINITIONS
                            FEEDLINE_JPEG_INTERNALS=$<BOOL:${FEEDLINE_JPEG_INTERNALS}>)
target_include_directories(feedline_core PUBLIC cpp)
target_link_libraries(feedline_core PUBLIC ZLIB::ZLIB JPEG::JPEG PNG::PNG Threads::Threads
                      ${CMAKE_DL_LIBS})
target_include_directories(feedline_core SYSTEM PRIVATE
                           ${isal_INCLUDE_DIR} ${zstd_INCLUDE_DIR} ${simdjson_INCLUDE_DIR})
target_link_libraries(feedline_core PRIVATE ${isal_LIBRARY} ${zstd_LIBRARY} ${simdjson_LIBRARY})
# The library is built with threads, and its header must agree.
target_compile_definitions(feedline_core PRIVATE SIMDJSON_THREADS_ENABLED=1)

if(FEEDLINE_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 3.0 CONFIG REQUIRED)
  file(GLOB_RECURSE binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cc)
  pybind11_add_module(_native NO_EXTRAS ${binding_sources})
  target_link_libraries(_native PRIVATE feedline_core)
  if(CMAKE_SYSTEM_NAME STREQUAL Linux)
    # Pillow, PyTorch and TensorFlow bring their own libjpeg; no symbol of ours may meet theirs.
    target_link_options(_native PRIVATE
                        LINKER:--version-script=${PROJECT_SOURCE_DIR}/cpp/bindings/exports.map)
  endif()
  install(TARGETS _native DESTINATION feedline)
endif()

if(FEEDLINE_TESTS)
  find_package(GTest REQUIRED)
  file(GLOB test_sources CONFIGURE_DEPENDS tests/cpp/*.cc)
  add_executable(feedline_tests ${test_sources})
  target_link_libraries(feedline_tests PRIVATE feedline_core GTest::gtest_main)
endif()

if(FEEDLINE_BENCHMARKS)
  find_package(benchmark REQUIRED)
  file(GLOB benchmark_sources CONFIGURE_DEPENDS bench/cpp/*.cc)
  add_executable(feedline_bench ${benchmark_sources})
  target_link_libraries(feedline_bench PRIVATE feedline_core benchmark::benchmark_main)
endif()

if(FEEDLINE_FUZZERS)
  file(GLOB fuzzer_sources CONFIGURE_DEPENDS tests/fuzz/*.cc)
  foreach(source IN LISTS fuzzer_sources)
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE feedline_core)
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  endforeach()
endif()
