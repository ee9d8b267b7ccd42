from transforms.html.features cimport Features

cdef drop_furniture(list blocks, Features seen, unsigned char[::1] keep)
cdef drop_repeats(list blocks, Features seen, unsigned char[::1] keep)
