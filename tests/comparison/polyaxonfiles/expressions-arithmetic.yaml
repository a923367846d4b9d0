kind: component
inputs:
  - {name: n, type: int, value: 7}
  - {name: x, type: float, value: 0.1}
run:
  kind: job
  container:
    image: busybox
    args:
      - "{{ n + 1 }} {{ n - 10 }} {{ n * 2 + 1 }} {{ (n + 1) * 2 }} {{ 2 ** n }}"
      - "{{ n / 2 }} {{ 14 / n }} {{ n // 2 }} {{ -n // 2 }} {{ -n % 3 }}"
      - "{{ x * 3 }} {{ x / 1000 }} {{ x / 100000 }} {{ n * 1e16 }} {{ n ~ 'x' ~ x }}"
