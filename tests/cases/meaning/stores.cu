// check: --cuda 12.9 --arch sm_75,sm_90 --no-compile
// nvcc knows what a kernel has just stored, however it did so, and drops the code that then cannot run.
#define WAIT asm volatile("griddepcontrol.wait;")

struct Cell {
  int x;
  __device__ void clear() { x = 0; }
};
struct Buffers { int *flags; };

__device__ void clear(int *p) { *p = 0; }
__device__ void clear(int &x) { x = 0; }
__device__ void clear(Buffers all) { *all.flags = 0; }

__global__ void by_pointer(int *p) { clear(p); if (*p) WAIT; } // expect: warning arch-feature
__global__ void by_reference(int *p) { clear(p[0]); if (*p) WAIT; } // expect: warning arch-feature
__global__ void by_member(Buffers all) { clear(all); if (*all.flags) WAIT; } // expect: warning arch-feature
__global__ void by_memset(int *p) { memset(p, 0, 4); if (*p) WAIT; } // expect: warning arch-feature
__global__ void by_method(Cell *p) { p->clear(); if (p->x) WAIT; } // expect: warning arch-feature
__global__ void by_alias(int *p) { int &x = p[0]; x = 0; if (*p) WAIT; } // expect: warning arch-feature
__global__ void by_copy(int *p) { int *q = p; while (p[1]) q = p; *q = 0; if (*p) WAIT; } // expect: warning arch-feature
__global__ void in_loop(Buffers all) { for (int i = 0; i < 1; i++) all.flags[i] = 0; if (*all.flags) WAIT; } // expect: warning arch-feature

__global__ void elsewhere(int *p, const int *q) { clear(p); if (*q) WAIT; } // expect: error arch-feature
