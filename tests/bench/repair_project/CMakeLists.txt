cmake_minimum_required(VERSION 3.16)
project(jobs CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
add_compile_options(-Wall -Wextra)

add_library(jobs src/graph.cpp src/report.cpp)
target_include_directories(jobs PUBLIC src)

enable_testing()
add_executable(jobs_test tests/jobs_test.cpp)
target_link_libraries(jobs_test PRIVATE jobs)
foreach(name order cycle longest_first removed_dependency)
  add_test(NAME ${name} COMMAND jobs_test ${name})
endforeach()
