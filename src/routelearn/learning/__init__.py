"""Rules, schedules, populations, the one day loop and regret."""
