base:
  '*':
    - owner
