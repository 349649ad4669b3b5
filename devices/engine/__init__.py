"""Engines are the processes in which all document parsing runs. They keep their libraries loaded, and can be killed."""
