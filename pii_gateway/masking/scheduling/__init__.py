"""What the scheduler is made of: fair queues, paced threads and scanning processes."""
