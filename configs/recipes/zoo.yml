# For rl-zoo3, which needs an entry for each env. All else is the algorithm's default.
CambioCompact-v0:
  policy: MlpPolicy
  n_timesteps: 1000000
