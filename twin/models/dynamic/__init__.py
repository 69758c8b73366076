"""The dynamic twin: a linear state-space model, a learned force and a steady Kalman gain."""
