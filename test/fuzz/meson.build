executable('twill-fuzz', 'main.cpp', cpp_args: path_coverage, link_args: '-fsanitize=fuzzer', dependencies: twill_dep)
