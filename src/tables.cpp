#include "twill/formats/table_reader.ipp"
#include "twill/formats/table_writer.ipp"
