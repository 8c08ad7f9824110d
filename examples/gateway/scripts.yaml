# For Home Assistant's scripts.yaml. It runs a suggestion, as the person who tapped it.
cars_run:
  alias: Run a suggestion
  mode: parallel
  fields:
    suggestion:
      description: An entity such as sensor.cars_ana_top_1
  sequence:
    - condition: template
      value_template: "{{ state_attr(suggestion, 'item') is not none }}"
    - action: "{{ state_attr(suggestion, 'action') }}"
      target:
        entity_id: "{{ state_attr(suggestion, 'item') }}"
