google_benchmark = dependency('benchmark', required: false)
lua = dependency('lua5.4', required: false)

if google_benchmark.found() and lua.found()
  calls = executable('calls', 'calls.cpp', dependencies: [twill_dep, google_benchmark, lua], build_by_default: false)
  run_target('bench-embedding', command: calls)
endif
