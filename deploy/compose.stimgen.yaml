# stimgen alone, for a lab that shows the stimuli with its own software.
services:
  display:
    profiles: [whole-rig]
  logger:
    profiles: [whole-rig]
