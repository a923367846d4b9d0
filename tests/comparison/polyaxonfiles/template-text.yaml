kind: component
inputs:
  - {name: who, type: str, value: world}
run:
  kind: job
  container:
    image: busybox
    command: [sh, -c]
    args:
      - |
        echo {{ who }}{# a remark #}
        echo  {{- who -}}  !
        echo {{ '{{' }} "$HOME" $(date)
      - |
        not a template: {# stays #}
