homeassistant:
  unit_system: us_customary
  time_zone: Europe/Madrid
api:
auth:
websocket_api:
person:

input_boolean:
  kettle: { name: Kettle }
  desk_lamp: { name: Desk lamp }
  radio: { name: Radio }
  by_automation:
  by_script:

automation:
  - triggers: [{ trigger: state, entity_id: input_boolean.radio }]
    actions: [{ action: input_boolean.toggle, target: { entity_id: input_boolean.by_automation } }]

script: !include scripts.yaml
script more:
  bedtime:
    sequence:
      - wait_template: "{{ not is_state('sensor.hold', 'on') }}"
      - { action: input_boolean.toggle, target: { entity_id: input_boolean.by_script } }
