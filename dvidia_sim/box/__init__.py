"""The virtual control box: the twin behind a UR controller's and a 2F-85's wire protocols."""
