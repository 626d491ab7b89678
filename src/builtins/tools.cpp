#include "twill/builtins/installation.ipp"
#include "twill/builtins/line_editor.ipp"
#include "twill/builtins/machines.ipp"
#include "twill/builtins/meta.ipp"
