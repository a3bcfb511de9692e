<?xml version="1.0"?>
<!-- Heron: a seven-joint arm made of spheres, with an open gripper. At zero it points straight up. -->
<robot name="heron">
  <link name="base">
    <collision><origin xyz="0 0 0.085"/><geometry><sphere radius="0.08"/></geometry></collision>
    <collision><origin xyz="0 0 0.13"/><geometry><sphere radius="0.08"/></geometry></collision>
  </link>
  <link name="turret">
    <collision><origin xyz="0 0 0.02"/><geometry><sphere radius="0.068"/></geometry></collision>
    <collision><origin xyz="0 0 0.07"/><geometry><sphere radius="0.068"/></geometry></collision>
    <collision><origin xyz="0 -0.025 0.12"/><geometry><sphere radius="0.066"/></geometry></collision>
    <collision><origin xyz="0 0.025 0.12"/><geometry><sphere radius="0.066"/></geometry></collision>
  </link>
  <link name="shoulder">
    <collision><origin xyz="0 0 0.06"/><geometry><sphere radius="0.056"/></geometry></collision>
    <collision><origin xyz="0 0 0.115"/><geometry><sphere radius="0.056"/></geometry></collision>
    <collision><origin xyz="0 0 0.17"/><geometry><sphere radius="0.056"/></geometry></collision>
  </link>
  <link name="upper_arm">
    <collision><origin xyz="0 0 0.025"/><geometry><sphere radius="0.052"/></geometry></collision>
    <collision><origin xyz="0 0 0.08"/><geometry><sphere radius="0.052"/></geometry></collision>
    <collision><origin xyz="0 0 0.135"/><geometry><sphere radius="0.052"/></geometry></collision>
    <collision><origin xyz="0 -0.02 0.2"/><geometry><sphere radius="0.054"/></geometry></collision>
    <collision><origin xyz="0 0.02 0.2"/><geometry><sphere radius="0.054"/></geometry></collision>
  </link>
  <link name="elbow">
    <collision><origin xyz="0 0 0.06"/><geometry><sphere radius="0.047"/></geometry></collision>
    <collision><origin xyz="0 0 0.11"/><geometry><sphere radius="0.047"/></geometry></collision>
    <collision><origin xyz="0 0 0.16"/><geometry><sphere radius="0.047"/></geometry></collision>
  </link>
  <link name="forearm">
    <collision><origin xyz="0 0 0.02"/><geometry><sphere radius="0.042"/></geometry></collision>
    <collision><origin xyz="0 0 0.065"/><geometry><sphere radius="0.042"/></geometry></collision>
    <collision><origin xyz="0 0 0.11"/><geometry><sphere radius="0.042"/></geometry></collision>
    <collision><origin xyz="0 0 0.15"/><geometry><sphere radius="0.042"/></geometry></collision>
    <collision><origin xyz="0 0 0.19"/><geometry><sphere radius="0.044"/></geometry></collision>
  </link>
  <link name="wrist">
    <collision><origin xyz="0 0 0.05"/><geometry><sphere radius="0.038"/></geometry></collision>
  </link>
  <link name="palm">
    <collision><origin xyz="0 0 0.015"/><geometry><sphere radius="0.034"/></geometry></collision>
    <collision><origin xyz="0 -0.054 0.052"/><geometry><sphere radius="0.024"/></geometry></collision>
    <collision><origin xyz="0 -0.027 0.052"/><geometry><sphere radius="0.024"/></geometry></collision>
    <collision><origin xyz="0 0 0.052"/><geometry><sphere radius="0.024"/></geometry></collision>
    <collision><origin xyz="0 0.027 0.052"/><geometry><sphere radius="0.024"/></geometry></collision>
    <collision><origin xyz="0 0.054 0.052"/><geometry><sphere radius="0.024"/></geometry></collision>
  </link>
  <link name="left_finger">
    <collision><origin xyz="0 0 0.008"/><geometry><sphere radius="0.011"/></geometry></collision>
    <collision><origin xyz="0 0 0.023"/><geometry><sphere radius="0.011"/></geometry></collision>
    <collision><origin xyz="0 0 0.038"/><geometry><sphere radius="0.011"/></geometry></collision>
    <collision><origin xyz="0 0 0.053"/><geometry><sphere radius="0.011"/></geometry></collision>
    <collision><origin xyz="0 0 0.068"/><geometry><sphere radius="0.011"/></geometry></collision>
  </link>
  <link name="right_finger">
    <collision><origin xyz="0 0 0.008"/><geometry><sphere radius="0.011"/></geometry></collision>
    <collision><origin xyz="0 0 0.023"/><geometry><sphere radius="0.011"/></geometry></collision>
    <collision><origin xyz="0 0 0.038"/><geometry><sphere radius="0.011"/></geometry></collision>
    <collision><origin xyz="0 0 0.053"/><geometry><sphere radius="0.011"/></geometry></collision>
    <collision><origin xyz="0 0 0.068"/><geometry><sphere radius="0.011"/></geometry></collision>
  </link>
  <link name="hand"/>
  <joint name="turn" type="revolute">
    <parent link="base"/><child link="turret"/><origin xyz="0 0 0.18"/>
    <axis xyz="0 0 1"/><limit lower="-3" upper="3" velocity="2" effort="120"/>
  </joint>
  <joint name="lift" type="revolute">
    <parent link="turret"/><child link="shoulder"/><origin xyz="0 0 0.12"/>
    <axis xyz="0 1 0"/><limit lower="-2" upper="2" velocity="2" effort="120"/>
  </joint>
  <joint name="twist" type="revolute">
    <parent link="shoulder"/><child link="upper_arm"/><origin xyz="0 0 0.2"/>
    <axis xyz="0 0 1"/><limit lower="-3" upper="3" velocity="2.2" effort="60"/>
  </joint>
  <joint name="bend" type="revolute">
    <parent link="upper_arm"/><child link="elbow"/><origin xyz="0 0 0.2"/>
    <axis xyz="0 1 0"/><limit lower="-0.2" upper="2.6" velocity="2.2" effort="60"/>
  </joint>
  <joint name="roll" type="revolute">
    <parent link="elbow"/><child link="forearm"/><origin xyz="0 0 0.19"/>
    <axis xyz="0 0 1"/><limit lower="-3" upper="3" velocity="2.8" effort="20"/>
  </joint>
  <joint name="pitch" type="revolute">
    <parent link="forearm"/><child link="wrist"/><origin xyz="0 0 0.19"/>
    <axis xyz="0 1 0"/><limit lower="-2.1" upper="2.1" velocity="2.8" effort="20"/>
  </joint>
  <joint name="spin" type="revolute">
    <parent link="wrist"/><child link="palm"/><origin xyz="0 0 0.08"/>
    <axis xyz="0 0 1"/><limit lower="-3" upper="3" velocity="3.2" effort="10"/>
  </joint>
  <joint name="left_knuckle" type="fixed">
    <parent link="palm"/><child link="left_finger"/><origin xyz="0 0.058 0.075"/>
  </joint>
  <joint name="right_knuckle" type="fixed">
    <parent link="palm"/><child link="right_finger"/><origin xyz="0 -0.058 0.075"/>
  </joint>
  <joint name="grasp" type="fixed">
    <parent link="palm"/><child link="hand"/><origin xyz="0 0 0.13"/>
  </joint>
</robot>
