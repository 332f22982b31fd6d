<library path="dvidia_twin_system">
  <class name="dvidia/TwinSystem" type="dvidia::TwinSystem"
         base_class_type="hardware_interface::SystemInterface">
    <description>Hardware whose interfaces are served by a MuJoCo twin.</description>
  </class>
</library>
