benchmark_dep = dependency('benchmark', required: false, disabler: true)

micro = executable('kernels', 'kernels.cpp', dependencies: [benchmark_dep, core_dep], build_by_default: false)
benchmark('kernels', micro, args: ['--benchmark_min_time=0.05'], timeout: 1800)
