// Shows (x² + 1)², whose middle step is a function of library.cpp on the GPU's memory.

!X = memref<2xf32>
!G = memref<2xf32, 1>
memref.global "private" constant @x : !X = dense<[2.0, 3.0]>
func.func private @show(f32)
func.func private @increment(!G)

func.func @start() {
  %x = memref.get_global @x : !X
  %own = memref.alloc() : !X
  linalg.square ins(%x : !X) outs(%own : !X)
  %lent = memref.memory_space_cast %own : !X to !G
  call @increment(%lent) : (!G) -> ()
  linalg.square ins(%own : !X) outs(%own : !X)
  %result = memref.alloca() : !X
  gpu.memcpy %result, %own : !X, !X
  affine.for %i = 0 to 2 {
    %element = memref.load %result[%i] : !X
    func.call @show(%element) : (f32) -> ()
  }
  memref.dealloc %own : !X
  return
}
