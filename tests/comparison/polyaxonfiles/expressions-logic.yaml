kind: component
inputs:
  - {name: n, type: int, value: 2}
  - {name: name, type: str, isOptional: true}
  - {name: modes, type: str, isList: true, value: [fast, safe]}
run:
  kind: job
  container:
    image: busybox
    args:
      - "{{ 'many' if n > 1 else 'one' }} {{ name or 'nameless' }} {{ n and 'some' }}"
      - "{{ '--name=' + name if name else '' }}"
      - "{{ 'fast' in modes }} {{ 'x' not in modes }} {{ not n }} {{ n == 2.0 }} {{ n <= 1 }}"
      - "{{ absent is defined }} {{ name is none }} {{ n is not none }} {{ 'gone' if absent }}."
      - "{{ absent.part if absent is defined else 'safe' }} {{ modes[-1] }} {{ modes.0 }}"
