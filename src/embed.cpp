#include "twill/embed/handle.ipp"
#include "twill/embed/session.ipp"
