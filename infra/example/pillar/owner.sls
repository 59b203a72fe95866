owner: {{ 'bob' if 'web' in grains['roles'] else 'carla' }}
