"""Threads, executors, progress, interrupts and stored state."""
