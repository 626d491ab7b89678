#include "twill/module/writer.ipp"
