foreach name : ['calibrate', 'gradients', 'sandbox']
  example = executable(name, name + '.cpp', dependencies: twill_dep, build_by_default: false)
  test(name, example, suite: 'examples')
endforeach
