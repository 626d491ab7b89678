executable('twill-fuzz', 'main.cpp', link_args: '-fsanitize=fuzzer', dependencies: twill_dep)
