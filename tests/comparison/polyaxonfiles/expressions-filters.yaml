kind: component
inputs:
  - {name: sizes, type: int, isList: true, value: [3, 4]}
  - {name: word, type: str, value: " Big-Model "}
run:
  kind: job
  container:
    image: busybox
    command: "{{ sizes | map('map_format', '--size=%s') | list }}"
    args:
      - "{{ sizes | join(',') }} {{ sizes | length }} {{ sizes | first }} {{ sizes | last }}"
      - "{{ word | trim | lower | replace('-', '_') }} {{ word | upper }} {{ word | length }}"
      - "{{ absent | default('usual') }} {{ '' | d('empty', true) }} {{ '4.7' | int }} {{ 2 | float }}"
      - "{{ '%05d' | format(42) }} {{ '%.2f' % 0.456 }} {{ 5 | string + 'x' }} {{ sizes + [5] }}"
