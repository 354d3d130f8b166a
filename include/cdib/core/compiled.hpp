#pragma once

// The engine is what doesn't depend on a model's type: the kernels, the trainer, the readers and the file formats.
// It is inline unless a program links cdib::compiled, which defines CDIB_COMPILED and holds one copy of it.
//   CDIB_ENGINE            marks an entry to the engine
//   CDIB_DEFINES_ENGINE    whether this file compiles the definitions, and so needs their headers
//   CDIB_DEFINES_KERNELS   the same for the host's kernels. Under CDIB_DISPATCH they are compiled apart, once for each
//                          instruction set, and the loader picks one

#ifdef CDIB_COMPILED
#define CDIB_ENGINE
#else
#define CDIB_ENGINE inline
#endif

#if defined(CDIB_COMPILED) && !defined(CDIB_BUILDING_ENGINE)
#define CDIB_DEFINES_ENGINE 0
#else
#define CDIB_DEFINES_ENGINE 1
#endif

#if defined(CDIB_BUILDING_KERNELS) || (CDIB_DEFINES_ENGINE && !defined(CDIB_DISPATCH))
#define CDIB_DEFINES_KERNELS 1
#else
#define CDIB_DEFINES_KERNELS 0
#endif
