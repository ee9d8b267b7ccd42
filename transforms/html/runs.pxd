from transforms.html.features cimport Features

cdef complete(list blocks, Features seen, const double[::1] chance, unsigned char[::1] keep)
