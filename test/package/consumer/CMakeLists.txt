cmake_minimum_required(VERSION 3.16)
project(consumer CXX)

find_package(twill REQUIRED)
add_executable(consumer main.cpp second_unit.cpp)
target_link_libraries(consumer PRIVATE twill::twill)
