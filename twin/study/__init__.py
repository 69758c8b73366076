"""The paper's study of the deviatoric force under noise, redone on a simulated structure."""
