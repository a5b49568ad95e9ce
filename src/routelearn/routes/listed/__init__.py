"""Route sets that list their routes one by one."""
