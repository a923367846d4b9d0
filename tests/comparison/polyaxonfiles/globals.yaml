kind: component
run:
  kind: job
  container:
    image: busybox
    workingDir: "{{ globals.artifacts_path }}/code"
    args:
      - "{{ globals.context_path }} {{ globals.run_artifacts_path }} {{ globals.run_outputs_path }}"
      - "{{ globals.run_relative_outputs_path }} {{ globals.uuid }} {{ globals.name }}"
      - "{{ globals.owner_name }} {{ globals.project_name }} {{ globals.project_unique_name }}"
      - "{{ globals.run_info }} {{ globals.namespace }} {{ globals.is_independent }}"
      - "<{{ globals.store_path }}> {{ globals.iteration }}"
