# It stays in the minion's own folder, since a sandbox shares this machine.
motd:
  file.managed:
    - name: {{ opts['root_dir'] }}/motd
    - contents: {{ grains['id'] }} is looked after by {{ pillar['owner'] }}.
