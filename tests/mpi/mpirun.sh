#!/usr/bin/env bash
# mpirun for tests: on this machine alone, as any user, and with more ranks than cores.
# Open MPI never frees much of its memory, so a sanitizer's search for leaks is off.
export ASAN_OPTIONS=${ASAN_OPTIONS-}:detect_leaks=0
exec mpirun --allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 \
  --mca plm_rsh_agent false --mca pml ob1 --mca btl self,vader \
  --mca btl_vader_single_copy_mechanism none --mca oob_tcp_if_include lo "$@"
