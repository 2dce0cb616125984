cmake_minimum_required(VERSION 3.20)
project(expand_powers C)

find_package(Passforge REQUIRED)
passforge_add_plugin(expand_powers expand_powers.c)
