"""Native code, through LLVM.

- `kernel_ir`: writes a kernel as LLVM IR.
- `scatter_ir`: its inner loops, for writes to scattered cells.
- `routine_ir`: writes a routine as LLVM IR.
- `matrix_vector`: runs a kernel that is a product of a matrix and a vector as a routine.
- `prelude`: the functions that both may call.
- `normal_ir`: among them, the draw of a standard normal.
- `native`: compiles and loads IR, and calls compiled routines.
- `cache`: keeps object code between runs.
- `chunks`: cuts a dear kernel into chunks of rows that do not disturb each other.
- `sharing_ir`: the code by which threads share those chunks.
- `workers`: the threads that take chunks on idle cores.
- `linker`: turns a program into a table of native functions and their arguments.
"""
