cmake_minimum_required(VERSION 3.20)
project(narrow_concats CXX)

find_package(Passforge REQUIRED)
passforge_add_plugin(narrow_concats narrow_concats.cpp)
target_compile_features(narrow_concats PRIVATE cxx_std_17)
